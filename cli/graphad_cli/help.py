"""Help in sections, with what a newcomer needs first."""

import click

_QUESTIONS = {
    "What in this pile should I look at first?": "scan",
    "What is unlike these examples?": "train score explain",
    "Given my verdicts, now what?": "update",
    "For chemists": "pick compare pretrain",
    "Also": "demo inspect evaluate embed",
}
_MAIN = "Options"
SECTIONS = {
    "Flagging and keeping": "false_alarm_rate fdr calibration_size calibration_split keep nearest "
    "summary splits verbatim keep_reference",
    "Filtering molecules": "weight_range logp_range elements alerts reject rejects",
    "Reading, where it is not understood by itself": "format smiles_column id_column "
    "label_column sheet encoding delimiter header_row decimal time_format split",
    "Molecules": "property keep_salts tautomers pretrained no_pretrained",
    "Graphs and networks": "per window span time time_zone source target group nodes labels weight "
    "bipartite directed keep_repeats node_features edge_features",
    "Tables and images": "features ignore image_size backbone",
    "Long runs": "limit workers scheduler resume batch_size device",
    "The method, for research": "method preset config epochs hidden_dim layers projection "
    "projection_dim mutual_information nu boundary_weight learning_rate weight_decay "
    "pretrain_epochs warmup_epochs",
}
SECTION_OF = {name: title for title, names in SECTIONS.items() for name in names.split()}


class Command(click.Command):
    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        rows: dict[str, list[tuple[str, str]]] = {title: [] for title in (_MAIN, *SECTIONS)}
        for option in self.get_params(ctx):
            if isinstance(option, click.Option) and (row := option.get_help_record(ctx)):
                rows[SECTION_OF.get(option.name or "", _MAIN)].append(row)
        for title in filter(rows.get, rows):
            with formatter.section(title):
                formatter.write_dl(rows[title])


class Group(click.Group):
    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for question, names in _QUESTIONS.items():
            formatter.write(f"\n{question}\n")
            with formatter.indentation():
                formatter.write_dl(
                    [(f"{n:8}", self.commands[n].get_short_help_str(90)) for n in names.split()]
                )
