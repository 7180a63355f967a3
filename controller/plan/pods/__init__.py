"""What pods need from the operator, and what their state holds up. Nothing here stops one."""
