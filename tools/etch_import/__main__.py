from etch_import.cli import main

main()
