"""The statistics: arrays in, arrays out. Imports no other bmix package."""
