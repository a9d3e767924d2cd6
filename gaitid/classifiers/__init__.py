"""Vectors to scores: KNN, LMNN, SVM, RVM and the learned projections."""
