"""MAPPO, VDN, QMIX and COMA: trained with a view of the whole world, and played by each agent on its own."""
