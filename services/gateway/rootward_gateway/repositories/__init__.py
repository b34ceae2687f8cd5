"""The repositories that tenants have added, and the work that keeps them indexed."""
