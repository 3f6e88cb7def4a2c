from zoo_cli.app import main

main()
