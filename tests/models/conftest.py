import pytest
import torch


@pytest.fixture(autouse=True)
def seeded():
    """Random weights are the same whichever tests ran before."""
    torch.manual_seed(0)
