from polyvec.commands.main import main

raise SystemExit(main())
