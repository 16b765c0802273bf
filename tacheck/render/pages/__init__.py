"""The pages of --html: one file each, which needs no network and no server. Their sources are in templates/."""
