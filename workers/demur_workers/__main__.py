from demur_workers.cli import main

main()
