"""Rules that merge the members' decision profiles into one."""
