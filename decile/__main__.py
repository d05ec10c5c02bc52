from decile.cli import main

main()
