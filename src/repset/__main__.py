from repset.cli import main

main()
