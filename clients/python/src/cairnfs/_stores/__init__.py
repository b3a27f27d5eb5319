"""The methods of a store, which reach beyond one namespace."""
