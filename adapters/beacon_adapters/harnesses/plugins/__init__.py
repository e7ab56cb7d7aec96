"""The plug-ins that `connect` writes for harnesses whose hooks are code. They run there."""
