"""Classification is the default target, and has no table in the experiment file."""

from paretofuse.experiment.protocol import TargetSettings


class ClassSettings(TargetSettings):
    """The settings of classification, which has no keys of its own."""

    target = "classes"
    report = "paretofuse.targets.classes.report:ClassReport"
