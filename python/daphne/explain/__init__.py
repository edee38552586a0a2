"""What each step and covariate was worth. Nothing here alters a model."""
