from bmix_core.cli.main import program

program()
