"""Machinery alone: ordering, segments, threads, weighted rows and their tally. No statistic is named here."""
