"""Which genetic variants affect which traits?"""
