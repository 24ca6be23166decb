from graphad_cli.main import main

main(prog_name="graphad")
