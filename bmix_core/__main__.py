from bmix_core.cli.main import main

main()
