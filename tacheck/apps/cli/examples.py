"""tacheck examples"""

import click

from tacheck.apps.cli.status import Status
from tacheck.apps.cli.terminal import show
from tacheck.base.errors import InvalidError, suggestion
from tacheck.language.loading import bundled_models
from tacheck.render.text import Piece, plain


@click.command()
@click.argument("name", required=False)
def examples(name: str | None) -> Status:
    """List the bundled models, or print one. NAME.q prints its queries."""
    models = bundled_models()
    if name is None:
        width = max(map(len, models)) + 2
        for each, file in models.items():
            summary = file.read_text(encoding="utf-8").partition("\n")[0].removeprefix("//").strip()
            show([[Piece(each.ljust(width), "bold"), Piece(summary)]])
        return Status.SATISFIED
    stem = name.removesuffix(".xta").removesuffix(".q")
    if stem not in models:
        raise InvalidError(
            f"there is no bundled model '{name}'", hint=suggestion(stem, models) or f"try {', '.join(models)}"
        )
    file = models[stem].with_suffix(".q") if name.endswith(".q") else models[stem]
    show(map(plain, file.read_text(encoding="utf-8").splitlines()))
    return Status.SATISFIED
