"""The statistics, on NumPy arrays alone. Here a higher score always means positive."""
