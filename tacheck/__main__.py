from tacheck.cli import main

main()
