"""The dormant tier: users and ties past the budgets, packed small. `ingest` moves them in and out.

Anyone who is dormant, or has a dormant tie, has a *vertex*, which lasts through waking. Where a
user of either tier may stand, as in a list, their *number* is their row or else minus their vertex.
"""
