from pie_dist.cli import main

main()
