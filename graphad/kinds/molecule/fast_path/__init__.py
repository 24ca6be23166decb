"""Pack most SMILES without RDKit, which doubles the speed on vendor libraries.

``syntax`` reads plain SMILES, ``pieces`` cuts them into ring systems and conjugated groups, and
``cache`` has RDKit standardise each piece once. ``equality`` checks the result against RDKit alone.
"""
