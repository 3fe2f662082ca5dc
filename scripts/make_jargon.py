"""Make a synthetic test set of names and jargon: `python -m scripts.make_jargon OUT`.

The sentences and respellings are model-written, and the Piper voices speak them. Each clip is
given a list of 32 terms: plain in `plain.jsonl`, and with `sounds_like` in `aliases.jsonl`.
"""

import json
import sys
from pathlib import Path

from tests.support.speech import VOICES, encode, say, spaced

# A sentence, with the term and how it is said in braces.
TUNING = """
The certificates are renewed by {Caddy|caddy} every night.
We put {nginx|engine ex} in front of both servers.
All our charts come from {Plotly|plot lee} now.
He was given {apixaban|a pix a ban} after the operation.
Ask {Caoimhe|kweeva} to review the contract.
The data lives in {PostgreSQL|post gress Q L} for now.
They flew to {Ljubljana|loob lee ahna} for the conference.
Please run {kubectl|cube control} against the test cluster.
She switched to {Eliquis|ella kwiss} last spring.
The model was trained with {PyTorch|pie torch} on one machine.
Our guest today is {Chimamanda Adichie|chima mahnda ah dee chay} from Lagos.
The biopsy showed {pheochromocytoma|fee oh kromo sigh toma} on the left side.
We keep the secrets in {HashiCorp Vault|hashy corp vault} these days.
The phones are made by {Xiaomi|shau mee} in China.
The court issued a writ of {certiorari|sir she oh rare eye} on Friday.
Try loading it with {NumPy|num pie} before you plot it.
Doctor {Venkataraman|venka ta rahman} will see you at noon.
We upgraded to {GPT-4o|G P T four oh} in the summer.
Stop the {hydrochlorothiazide|hydro kloro thigh a zide} for a week.
The queue is backed by {RabbitMQ|rabbit em cue} at the moment.
They ordered {gnocchi|nyoh kee} and a small salad.
The search runs on {Weaviate|wee vee ate} in production.
Did {Tadhg|tyge} send the invoice yet?
He takes {Ozempic|oh zem pick} every Sunday morning.
The login uses {OAuth|oh auth} with a short timeout.
Our office in {Wrocław|vrots wahf} has forty people.
The events stream through {Redpanda|red panda} all day.
She has {Sjögren's|show grins} and needs eye drops.
The site is built with {SvelteKit|svelt kit} and little else.
I spoke with {Nguyen Thi Hoa|nwin tee hwah} about the schedule.
Add some {gochujang|go choo jahng} to the sauce.
The tables are stored in {DuckDB|duck dee bee} on my laptop.
We started {adalimumab|ada lim you mab} in January.
The cards are issued by {Adyen|ah dee en} in Europe.
Everything is managed by {systemd|system dee} on that host.
The piece was written by {Dvořák|duh vor zhahk} in America.
We track errors with {Datadog|data dog} and email.
He was diagnosed with {Guillain-Barré|gee yan bar ay} two years ago.
The report follows {GAAP|gap} for all regions.
Our files are served from {MinIO|min eye oh} in the basement.
Please call {Oluwaseun|oh loo wah shay oon} before lunch.
The patient is on {metoprolol|meh toe pro lol} twice a day.
We replaced the cache with {Valkey|val key} last month.
The train stops at {Llandudno|hlan did no} at seven.
The agent is written with {LangChain|lang chain} and a few tools.
She prefers {Keytruda|key true da} to the older drugs.
The schema is checked by {Zod|zod} at the edge.
I bought a {Hyundai Ioniq|hun day eye on ick} in October.
The signal goes over {LoRaWAN|lora wan} to the gateway.
Mister {Przybylski|shih bill skee} signed the lease today.
We need an {esophagectomy|ee soffa jectomy} before the winter.
The jobs are scheduled by {Dagster|dag ster} every hour.
They toured {Oaxaca|wah hah ka} for two weeks.
The app stores it in {SQLite|sequel light} on the phone.
Give her {ondansetron|on dan seh tron} for the nausea.
We sell mostly through {Mercari|mer kah ree} and our own shop.
The keys use {Ed25519|ed two five five one nine} by default.
Our speaker is {Saoirse Ronan|sur sha ronan} this evening.
The images are built with {Kaniko|kah nee ko} in the pipeline.
He has {ankylosing spondylitis|anky low sing spondy lie tiss} in his back.
The notes are kept in {Logseq|log seek} by the whole team.
The dose of {Wegovy|weh go vee} goes up next month.
We moved the frontend to {Vercel|ver sell} in April.
The contract has a {force majeure|force ma zhur} clause in it.
""".strip().splitlines()
# Nothing is tuned on these.
HELD_OUT = """
The builds are cached by {Bazel|bay zel} between runs.
She was put on {escitalopram|ess sit al oh pram} in the autumn.
I had lunch with {Eoghan|oh in} and his sister.
The traces end up in {Jaeger|yay ger} after a minute.
We bought the switches from {MikroTik|my kro tick} last year.
He needs a {laryngoscopy|laring gos kopy} before we decide.
The docs are hosted on {Netlify|net lih fye} for free.
Our plant in {Szczecin|sh cheh cheen} runs two shifts.
The doctor suggested {Jardiance|jar dee ants} for his sugar.
We fine tune with {QLoRA|cue lora} to save memory.
Please thank {Thandiwe Mbeki|tan dee way em becky} for the slides.
The volumes are kept on {GlusterFS|gluster eff ess} at both sites.
They served {bouillabaisse|boo ya base} on the terrace.
The scan suggests {sarcoidosis|sar koy doe sis} in both lungs.
Our payroll goes through {Personio|per so nee oh} each month.
The service talks {gRPC|gee are pee see} to the backend.
We heard from {Krzysztof|k shish toff} late on Tuesday.
He started {Dupixent|doo pix ent} for his skin.
The charts are drawn by {Matplotlib|mat plot lib} at night.
That is a matter of {res judicata|rez joo dih kah tah} by now.
We moved the analytics to {ClickHouse|click house} in May.
Her dose of {levothyroxine|lee vo thigh rox een} stays the same.
The hotel in {Reykjavík|ray kya vick} was fully booked.
Logins are handled by {Keycloak|key cloak} for every app.
The talk by {Srinivasan|shree nee vah sun} starts at ten.
We sell more on {Zalando|tsa lahn doe} than anywhere else.
The firmware runs on an {ESP32|ee ess pee thirty two} with two sensors.
She has {trigeminal neuralgia|try gem in al new ral juh} on one side.
The tests are run by {pytest|pie test} on every push.
I drove the {Cupra Formentor|coo pra for men tor} for a week.
The mesh is managed by {Istio|iss tee oh} in that cluster.
He gets {rituximab|rih tux ih mab} every six months.
""".strip().splitlines()
LIST_SIZE = 32


def make(sentences: list[str], out: Path) -> None:
    out.mkdir(parents=True, exist_ok=True)
    rows = [line.replace("}", "|").replace("{", "|").split("|") for line in sentences]
    plain, aliased = [], []
    for number, (before, term, spoken, after) in enumerate(rows):
        first = number - number % LIST_SIZE
        listed = rows[first : first + LIST_SIZE]
        for voice in (list(VOICES)[(number + turn) % len(VOICES)] for turn in range(2)):
            speech = spaced(say(before + spoken + after, voice), pause=0.2)
            audio = f"{number:02}-{voice}.opus"
            (out / audio).write_bytes(encode(speech, "ogg", "libopus", to_rate=48000))
            clip = {"audio": audio, "text": before + term + after}
            plain.append(clip | {"keyterms": [row[1] for row in listed]})
            aliases = [{"text": row[1], "sounds_like": [row[2]]} for row in listed]
            aliased.append(clip | {"keyterms": aliases})
    for name, clips in (("plain", plain), ("aliases", aliased)):
        (out / f"{name}.jsonl").write_text("".join(json.dumps(clip) + "\n" for clip in clips))


if __name__ == "__main__":
    make(HELD_OUT, Path(sys.argv[1], "held-out"))
    make(TUNING, Path(sys.argv[1], "tuning"))
