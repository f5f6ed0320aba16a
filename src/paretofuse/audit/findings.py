"""What the audit finds in one table, or in one column of files."""

from dataclasses import dataclass, field

from paretofuse.errors import Problem

UNKNOWN = 2**31  # more steps than any learner asks for


@dataclass
class Findings:
    """It is stored as JSON, if it holds no problem."""

    problems: list[Problem] = field(default_factory=list)  # a run refuses these
    notices: list[str] = field(default_factory=list)  # its report states these
    # By modality, each sample's number of steps: 0 if it lacks the modality, and UNKNOWN if it
    # is no sequence or only the extraction can tell.
    lengths: dict[str, list[int]] = field(default_factory=dict)
