from wordkin.cli.app import main

main()
