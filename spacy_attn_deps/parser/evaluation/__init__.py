"""How well a parser does: UD's scores, its commonest errors and its calibration."""
