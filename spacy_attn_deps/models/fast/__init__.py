"""The packed pass for BERT and its kin, with its kernels and int8."""
