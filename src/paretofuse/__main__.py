from paretofuse.cli import main

main()
