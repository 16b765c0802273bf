from tacheck.apps.cli import main

main()
