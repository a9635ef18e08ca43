"""The parts of the pages. Those that take only a `Result` serve real data as well."""
