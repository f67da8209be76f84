"""The chip, by the name that models test for."""

npuarch = "DAV_2201"
