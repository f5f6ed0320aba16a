"""The stages of training and evaluation, and the planning that joins them into a graph.

A stage function is pure: settings and input values go in, and one value comes out. The `plan_`
function beside it adds calls of it to a graph, and does no I/O. Every run plans, but only workers
compute, so a stage function imports slow libraries, such as scikit-learn, when it is called.

Start with `plan`, which puts a whole run together. The other modules follow the data:

- `layout` and `folds` give the datasets, the labels and the nested cross-validation folds.
- `member_inputs` standardises and reduces each modality, and picks a learner's rows and columns.
- `searches` selects features and designs networks.
- `members` fits each base classifier, which is called a member, and cross-fits it.
- `fusion` selects among the members and fuses them, and `costs` times them for that choice.
- `scores` scores the held-out predictions of the model and of its alternatives.
- `final_model` bundles the deployable model, and describes it.
- `sweep` plans many experiments in one graph, and chooses among them.
"""
