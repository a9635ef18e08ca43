"""The `bmix` command. Heavy libraries load only once a command runs."""
