"""Cairn beside its peers. `benches/peers.sh` sets it up and runs it."""
