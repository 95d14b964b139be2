from cuspid.cli import main

main()
