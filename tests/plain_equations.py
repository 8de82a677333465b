"""KCMC's equations 1 to 21, one response and one vector at a time, on the model's parameters."""

import torch
from model_support import EXTRAS, VOCABULARY

from kcmc.models.batch import NO_WORD, START, UNK


def softmax(scores):
    return torch.stack(scores).softmax(0)


def weighted(weights, vectors):
    return sum(weight * vector for weight, vector in zip(weights, vectors, strict=True))


def lstm_cell(gates, cell):
    out, admit, forget, candidate = gates.chunk(4)
    cell = forget.sigmoid() * cell + admit.sigmoid() * candidate.tanh()
    return out.sigmoid() * cell.tanh(), cell


def lstm(layer, inputs):
    hidden = cell = inputs[0].new_zeros(layer.recurrent.in_features)
    states = []
    for vector in inputs:
        hidden, cell = lstm_cell(layer.input(vector) + layer.recurrent(hidden), cell)
        states.append(hidden)
    return states


class PlainKCMC:
    def __init__(self, model, world):
        self.model, self.world = model, world

    def triples(self, graph):
        """Equation 1."""
        fusion, world = self.model.fusion, self.world
        return [
            (
                fusion.entity_mlp(world.entities[h]),
                fusion.relation_mlp(world.relations[r]),
                fusion.entity_mlp(world.entities[t]),
            )
            for h, r, t, _ in world.graphs[graph]
        ]

    def graph_vector(self, graph):
        """Equations 2 and 3."""
        fusion, triples = self.model.fusion, self.triples(graph)
        w_e = torch.cat([fusion.w_h.weight, fusion.w_t.weight], 1)
        alpha = softmax([fusion.w_r(r) @ (w_e @ torch.cat([h, t])).tanh() for h, r, t in triples])
        vector = weighted(alpha, [torch.cat([h, t]) for h, _, t in triples])
        for mark in self.world.marks[graph] if fusion.marks else ():
            vector = vector + fusion.marks(torch.tensor(mark))
        return vector

    def fused(self, word, graph):
        """Equation 4."""
        embedding = self.model.fusion.words.weight[word if word < VOCABULARY else UNK]
        return torch.cat([embedding, self.graph_vector(graph)])

    def encode(self, turn):
        """Equation 5."""
        states, encoder = [self.fused(*token) for token in turn], self.model.encoder
        for forwards, backwards in zip(encoder.forwards, encoder.backwards, strict=True):
            halves = lstm(forwards, states), lstm(backwards, states[::-1])[::-1]
            states = [torch.cat(pair) for pair in zip(*halves, strict=True)]
        return states

    def distributions(self, context, words):
        """P(y_t) over the vocabulary and the extra words, before each of `words`."""
        model, reader, decoder = self.model, self.model.reader, self.model.decoder
        w_u, w_b, w_k = reader.queries.weight.split(reader.query_widths)
        h = [self.encode(turn) for turn in context]
        g = [[self.graph_vector(graph) for _, graph in turn] for turn in context]
        k = [[list(map(torch.cat, self.triples(graph))) for _, graph in turn] for turn in context]
        ends = torch.cat([h[-1][-1].chunk(2)[0], h[-1][0].chunk(2)[1]])
        hidden = list(decoder.bridge(ends).tanh().chunk(model.sizes.layers))
        cell = [torch.zeros_like(part) for part in hidden]
        for previous in [START, *words[:-1]]:
            s = hidden[-1]
            a_w = [softmax([h_j @ reader.w_w.weight.T @ s for h_j in h_m]) for h_m in h]  # 7
            states = [weighted(*pair) for pair in zip(a_w, h, strict=True)]  # 6
            for layer in (reader.first_layer, *reader.later_layers):
                states = lstm(layer, states)
            a_u = softmax([l_i @ w_u @ s for l_i in states])  # 9
            c = weighted(a_u, states)  # 8
            c_g = c_k = not_a_fact = 0
            p_context, p_kb = (s.new_zeros(VOCABULARY + EXTRAS) for _ in range(2))
            for m, turn in enumerate(context):
                a_g = softmax(
                    [reader.v_b @ (w_b @ s + reader.u_b(g_n)).tanh() for g_n in g[m]]
                )  # 11
                for n, (word, graph) in enumerate(turn):
                    c_g = c_g + a_u[m] * a_g[n] * g[m][n]  # 10
                    p_context[word] += a_u[m] * a_w[m][n]  # 16
                    a_k = softmax([k_l @ w_k @ s for k_l in k[m][n]])  # 13
                    for at, (*_, far) in enumerate(self.world.graphs[graph]):
                        weight = a_u[m] * a_g[n] * a_k[at]
                        c_k = c_k + weight * k[m][n][at]  # 12
                        if far == NO_WORD:
                            not_a_fact = not_a_fact + weight
                        else:
                            p_kb[far] += weight  # 17
            w_y = self.fused(previous, self.world.graph_of_word[previous])
            gates = decoder.read_input(torch.cat([c, c_g, c_k, hidden[0]])) + decoder.word_input(
                w_y
            )
            hidden[0], cell[0] = lstm_cell(gates, cell[0])  # 14
            for depth, layer in enumerate(decoder.later_layers, 1):
                gates = layer(torch.cat([hidden[depth - 1], hidden[depth]]))
                hidden[depth], cell[depth] = lstm_cell(gates, cell[depth])
            features = torch.cat([hidden[-1], c, c_g, c_k])
            p_g = torch.cat([model.mixture.w_1(features).softmax(0), s.new_zeros(EXTRAS)])  # 15
            gamma_1, gamma_2 = model.mixture.gates(features).sigmoid()  # 18, 20
            p_c = gamma_1 * (p_kb + not_a_fact * p_context) + (1 - gamma_1) * p_context  # 19
            yield gamma_2 * p_g + (1 - gamma_2) * p_c  # 21

    def losses(self, talks):
        return torch.stack(
            [
                -p[word].log()
                for talk in talks
                for at, words in talk.responses
                for word, p in zip(words, self.distributions(talk.context(at), words), strict=True)
            ]
        )
