"""`python -m graphview`."""

from .cli import main

raise SystemExit(main())
