"""The study of Grando et al.: two algorithms and six actors, in two rooms, in 2D and 3D."""
