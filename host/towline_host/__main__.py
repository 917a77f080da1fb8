from towline_host.cli.main import main

main()
