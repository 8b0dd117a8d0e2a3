"""Constants under experiment."""

P = dict(
    quoted=0.25,
    named=0.5,
    slug=0.15,
    inside=0.7,
    proper=0.8,
    bigram=0.7,
    background=0.7,
    antecedent=0.9,
    alias=0.6,
    alias_decay=0.8,
    alias_known=0.7,
    korean=1.0,
    relative=0.5,
    typo=0.7,
    generic=0.3,
    f_name=3.0,
    f_summary=2.0,
    f_desc=0.7,
    f_fields=0.5,
    f_ftext=0.25,
    f_module=0.7,
    f_produces=0.15,
    k1=1.5,
    b=0.6,
    idf_floor=0.2,
    norm=0.5,
    cover_pow=0.5,
    shortlist=60,
    gap=0.3,
    lead=0.7,
    carry=0.8,
    carry_topic=0.0,
)
P.update(df_min=0.0, sure=0.5, acronym=0.4, rest=0.3, damp=0.5)
P.update(phrases=3, aside=0.6, kind=0.3, group=1)
P.update(history=0.7, graph=0.5, place=1.0, carry_tool=0.7, fade=0.5, carry_aside=0.7)
