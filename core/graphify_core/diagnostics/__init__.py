"""Why one tool ranks where it does, and whether a collection is fit to use."""

from graphify_core.diagnostics.checkup import Checkup, doctor
from graphify_core.diagnostics.diagnosis import Diagnosis, why_not
from graphify_core.diagnostics.run_diagnosis import why_not_in_run

__all__ = ["Checkup", "Diagnosis", "doctor", "why_not", "why_not_in_run"]
