"""From a network and arrays to trained weights. Nothing here knows about estimators."""
