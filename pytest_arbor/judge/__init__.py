"""The two gates and the verdict."""
