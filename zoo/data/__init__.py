"""Datasets: their records, images, tables, partitions and conversion."""
