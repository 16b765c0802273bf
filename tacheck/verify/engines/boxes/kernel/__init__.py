"""The compiled part of the engine. Values count half units, so that an odd bound is a strict one."""
