"""The expansion that every learner produces: predict, save, load and export."""
