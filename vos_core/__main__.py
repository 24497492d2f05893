from vos_core.cli.main import main

main()
